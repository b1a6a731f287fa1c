"""The entry point of `python -m esp_fire`, which is equivalent to `esp-fire`."""

import sys

from esp_fire.cli import main

if __name__ == "__main__":
    sys.exit(main())
