"""Support for study directories that earlier versions wrote."""
