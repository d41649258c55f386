"""As standby-pages, with checksums, under which a hint does not make a standby's page dirty."""

from pgspec.server import Lab
from scenarios.RelSizeCache import standby_pages

TRACED = standby_pages.TRACED
EXPECT = standby_pages.EXPECT
EXPECT_OF = standby_pages.EXPECT_OF


def run(lab: Lab) -> None:
    standby_pages.replay_and_compare(lab)
