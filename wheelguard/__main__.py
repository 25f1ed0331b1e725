"""`python -m wheelguard`."""

from wheelguard.cli import main

if __name__ == "__main__":
    main()
