"""``python -m driftrl``."""

from driftrl.cli.main import main

if __name__ == "__main__":
    main()
