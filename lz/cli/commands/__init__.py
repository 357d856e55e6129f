"""One module for each command, which `lz.cli.menu` lists."""
