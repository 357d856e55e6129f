"""The command line: arguments in, text or JSON out."""

from lz.own_packages import prefer_own_packages

prefer_own_packages()
