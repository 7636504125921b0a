"""How a node logs."""

import logging

from daicho.settings.node import NodeSettings


def configure_logging(settings: NodeSettings) -> None:
    """Log to standard error. Libraries are held to warnings, since their chatter can quote requests."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("daicho").setLevel(settings.log_level.upper())
