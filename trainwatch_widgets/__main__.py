import sys

from trainwatch_widgets.cli import main

sys.exit(main())
