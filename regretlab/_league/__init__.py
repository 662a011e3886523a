"""The league: fixed panels of problems, the built-in agents' results on them, and a way in for any other agent."""

from regretlab._league.panels import FIRST_INSTANCE, league_panel

__all__ = ["FIRST_INSTANCE", "league_panel"]
