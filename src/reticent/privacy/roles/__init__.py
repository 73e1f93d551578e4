"""What each column of a table is to privacy, suggested from its header, values and behaviour."""

from reticent.privacy.roles.columns import suggest_role
from reticent.privacy.roles.suggestion import PersonClue, Role, Suggestion
from reticent.privacy.roles.tables import suggest_roles

__all__ = ["PersonClue", "Role", "Suggestion", "suggest_role", "suggest_roles"]
