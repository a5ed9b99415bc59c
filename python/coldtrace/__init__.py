"""Names a program's steps and requests for coldtrace, and reads its reports."""
from ._command import Error, agent_path
from ._reports import Report, report
from ._units import request, step

__all__ = ["Error", "Report", "agent_path", "report", "request", "step"]
