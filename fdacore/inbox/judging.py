"""Whether a model could use a content, and if not in full, why. Nothing heavy is imported."""

from fdacore.errors import counted
from fdacore.inbox.record import Record, failure


def judge(record: Record, content: int) -> None:
    """Once its curves have rows. With no usable one it fails, and replaces no earlier content."""
    reasons = record.run(
        """SELECT reason, count(*) FROM members JOIN history ON number = members.history
        WHERE content = ? AND position >= 0 AND cluster < 0 GROUP BY 1 ORDER BY 2 DESC""",
        content,
    ).fetchall()
    n_unusable = sum(count for _, count in reasons)
    words = " ".join(f"{counted(n, 'curve')} got cluster -1: {reason}." for reason, n in reasons)
    update = "UPDATE contents SET n_unusable = ?, unusable = ? WHERE id = ?"
    record.run(update, n_unusable, words, content)
    if reasons and n_unusable == record.one("SELECT n_curves FROM contents WHERE id = ?", content):
        refuse(record, content, f"No curve can be used. {words}")
        return
    accept = "UPDATE contents SET state = 'accepted', due = 0, fault = NULL WHERE id = ?"
    record.run(accept, content)
    for path in record.column("SELECT path FROM files WHERE content = ?", content):
        record.clear_failures(path, "assign")


def refuse(record: Record, content: int, reason: str) -> None:
    record.run("UPDATE contents SET due = 0, fault = ? WHERE id = ?", reason, content)
    path = record.one("SELECT path FROM held WHERE content = ?", content)
    record.alert(failure("assign", path, reason))
