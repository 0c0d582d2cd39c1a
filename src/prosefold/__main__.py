import sys

from prosefold.cli import main

sys.exit(main())
