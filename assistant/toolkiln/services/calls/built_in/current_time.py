# /// script
# [tool.toolkiln]
# title = "Current time"
# category = "utility"
# ///
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones


def current_time(timezone: str = "UTC") -> dict[str, str]:
    """Tell the date and time right now.

    Args:
        timezone: An IANA time zone, such as Europe/Berlin.

    Returns:
        The time in ISO 8601, the weekday and the time zone.
    """
    now = datetime.now(_zone(timezone))
    return {"time": now.isoformat(timespec="seconds"), "weekday": f"{now:%A}", "timezone": str(now.tzinfo)}


def _zone(name: str) -> ZoneInfo:
    wanted = name.strip().replace(" ", "_").lower()
    zones = {zone.lower(): zone for zone in sorted(available_timezones())}
    # Etc/GMT+2 is two hours behind, so it is never guessed from "GMT+2".
    cities = {key.rpartition("/")[2]: zone for key, zone in zones.items() if not key.startswith("etc/")}
    if zone := zones.get(wanted) or cities.get(wanted):
        return ZoneInfo(zone)
    raise ValueError(f"{name!r} is not a time zone. Give an IANA name, such as Europe/Berlin.")
