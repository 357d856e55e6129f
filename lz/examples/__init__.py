"""Example estates. They are a package so that an installed `lz demo` finds them."""
