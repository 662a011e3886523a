"""The league: fixed panels of problems, the built-in agents' results on them, and a way in for any other agent."""

from regretlab._league.pages import heat_map, standings_tables, times_best
from regretlab._league.panels import FIRST_INSTANCE, league_panel
from regretlab._league.playing import league
from regretlab._league.shipped import MEMBERS
from regretlab._league.standings import League

__all__ = [
    "FIRST_INSTANCE",
    "MEMBERS",
    "League",
    "heat_map",
    "league",
    "league_panel",
    "standings_tables",
    "times_best",
]
