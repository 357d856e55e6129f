"""The command line: arguments in, text or JSON out."""

from lz_cli.own_packages import prefer_own_packages

prefer_own_packages()
