"""Places our trace points in any PostgreSQL tree, by the names around them. See docs/probes.md."""

from pgspec.probes.instrument import Instrumented, instrument, is_instrumented
from pgspec.probes.survey import Fit, Gap, Site, Survey

__all__ = ["Fit", "Gap", "Instrumented", "Site", "Survey", "instrument", "is_instrumented"]
