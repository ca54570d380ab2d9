"""The approval dialog."""

from greenroom.tui.dialogs.approval.choices import Choices
from greenroom.tui.dialogs.approval.dialog import ApprovalDialog

__all__ = ["ApprovalDialog", "Choices"]
