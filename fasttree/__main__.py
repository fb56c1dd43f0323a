"""`python -m fasttree` is the `fasttree` command."""

from fasttree.cli import main

if __name__ == "__main__":
    main()
