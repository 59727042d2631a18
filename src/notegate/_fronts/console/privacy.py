"""Warnings about privacy, for the banner above every page."""

from notegate._engine.privacy.alerts import Alert
from notegate._engine.privacy.other_stores import project_alerts
from notegate._fronts.console.owner import Input, Json, Owner

_MOST_NAMES = 5
_UNDER_ACCESS = "Decide under Access, in “Private, for every agent”."


def warnings(owner: Owner, given: Input) -> Json:
    return {"alerts": [_without_commands(alert) for alert in project_alerts(owner.project, _MOST_NAMES)]}


def _without_commands(alert: Alert) -> Json:
    """The owner may have no terminal, and Access has a button for each of them."""
    remedy = _UNDER_ACCESS if alert.command else alert.remedy
    return {"level": alert.level, "where": alert.where, "message": alert.message, "remedy": remedy}
