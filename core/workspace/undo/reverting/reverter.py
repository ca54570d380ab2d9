"""Carrying out an undo, a redo or a restore. What any of them replaces is first stored in the session."""

import time
from collections.abc import Callable, Collection, Sequence

from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.events import ChangesApplied, FilesChanged, FolderChange
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.saved_versions import Replacer, SavedVersion, note_saved
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import first_few
from greenroom.core.tools.history import Change, Reverted
from greenroom.core.waiting import finish_in_thread
from greenroom.core.workspace.changes.records import FileRecords, digest_in
from greenroom.core.workspace.fs.disk import MIB, Version, name_of
from greenroom.core.workspace.fs.paths import parents
from greenroom.core.workspace.fs.writer import Write, Written, remove_if_empty, rename, write_all
from greenroom.core.workspace.undo.baseline import budget, refs
from greenroom.core.workspace.undo.baseline.path_state import LARGEST_KEPT, compress, decompress
from greenroom.core.workspace.undo.describing import MOST_NAMED, Describer
from greenroom.core.workspace.undo.reverting import folders
from greenroom.core.workspace.undo.reverting.net_changes import net_changes
from greenroom.core.workspace.undo.reverting.plan import FileReversal, Move, Planner, UndoPlan, look_at
from greenroom.core.workspace.undo.reverting.ref_history import RefHistory
from greenroom.core.workspace.undo.uncopied import describe_uncopied, losses_among, net_uncopied


class Reverter:
    """Writes earlier versions for one session. Only the event loop touches the vault; threads get values."""

    def __init__(self, root: str, secrets: Secrets, vault: Vault) -> None:
        self._root = root
        self._secrets = secrets
        self._vault = vault
        self._records = FileRecords(vault)

    async def revert(
        self,
        events: Sequence[Change],
        *,
        leave_out: Collection[str] = (),
        unsettled: Collection[str] = (),
        since: float = 0,
        commit: Callable[[], object] | None = None,
    ) -> Reverted:
        commands = [event for event in events if isinstance(event, FilesChanged)]
        changes = net_changes(events)
        touched = {each for path in changes for each in (path, *parents(path), "")}
        if unknown := sorted(set(leave_out) - touched):
            raise SessionError(
                f"This undo does not touch {first_few(unknown, MOST_NAMED)}. Nothing was changed."
            )
        left_out = {path for path in changes if not {path, *parents(path), ""}.isdisjoint(leave_out)}
        digests = {digest_in(name) for change in changes.values() for name in (change.before, change.after)}
        packed = {digest: data for digest in digests if (data := self._records.contents.get(digest))}
        replaced = set(self._records.replaced)

        def prepare() -> tuple[UndoPlan, Reverted]:
            ref_history = RefHistory(self._root, commands)
            uncopied = net_uncopied(change for event in commands for change in event.uncopied)
            lost = [*losses_among(uncopied), *ref_history.losses()]
            # An undo counts too: these turns may have made a copy of what a later one has lost.
            lost += [loss for event in events if not isinstance(event, ChangesApplied) for loss in event.lost]
            planner = Planner(self._root, packed, budget.room(self._vault.folder))
            plan = planner.plan(changes, lost, left_out, unsettled, since)
            to_write = _writes([*plan.steps, *plan.conflicts], replaced)
            ref_history.refuse_other_checkout({write.path for write in to_write})
            # What the writer finds in the way, such as a folder with the user's own files, conflicts too.
            blocked = set(write_all(self._root, _writes(plan.steps, replaced), dry_run=True).conflicts)
            blocked.difference_update(unsettled)
            plan.conflicts += [step for step in plan.steps if step.change.path in blocked]
            notes = [*describe_uncopied(uncopied), *refs.describe_refs(ref_history.still_changed())]
            return plan, self._report(plan, commands, notes)

        plan, report = await finish_in_thread(prepare)
        if commit is None or report.conflicts:
            return report
        await self._save([(step.change.path, step.present) for step in plan.steps], "undo")
        now = time.time()
        earlier = [each for each in plan.left if digest_in(each.before) in packed]
        note_saved(self._vault, [SavedVersion(each.path, each.before, now, "command") for each in earlier])
        commit()
        if late := await self._write(_writes(plan.steps, replaced), list(report.folders), plan.moves):
            return Reverted(conflicts=tuple(late))
        return report

    async def restore(
        self, versions: Sequence[SavedVersion], commit: Callable[[], object]
    ) -> tuple[FileChange, ...]:
        packed = {each.path: self._records.contents.get(digest_in(each.version)) for each in versions}

        def prepare() -> list[Write]:
            writes = []
            for saved in versions:
                present, names = look_at(self._root, saved.path)
                if (target := decompress(saved.version, packed[saved.path])) is None:
                    raise SessionError(
                        f"Nothing was restored: the session's copy of {saved.path} is damaged."
                    )
                if present is None and "" not in names:
                    raise SessionError(
                        f"Nothing was restored: {saved.path} is unreadable or over {LARGEST_KEPT // MIB} MiB, "
                        "so no copy of it can be kept. Move it away first."
                    )
                if present != target:
                    writes.append(Write(saved.path, present, target, detach=True))
            return writes

        writes = await finish_in_thread(prepare)
        await self._save([(write.path, write.before) for write in writes], "restore")
        commit()
        if blocked := await self._write(writes, []):
            raise SessionError(f"Nothing was restored: something is in the way of {', '.join(blocked)}.")
        describer = Describer(self._secrets)
        return await finish_in_thread(
            lambda: tuple(
                describer.change(each.path, each.before, each.after, ignored=False) for each in writes
            )
        )

    def forget_reads(self) -> None:
        self._records.reads.clear()

    def _report(self, plan: UndoPlan, commands: Sequence[FilesChanged], net_notes: list[str]) -> Reverted:
        describer = Describer(self._secrets)
        steps = plan.conflicts or [step for step in plan.steps if step.present != step.target]
        files = tuple(
            describer.change(step.change.path, step.present, step.target, ignored=step.change.ignored)
            for step in steps
        )
        if plan.conflicts:
            return Reverted(files=files, conflicts=tuple(sorted(file.path for file in files)))
        notes = [note for event in commands for note in _other_notes(event)]
        moved = [_describe_move(move) for move in plan.moves]
        observed = [step.change.path for step in steps if step.change.observed]
        return Reverted(
            files=(*files, *moved),
            observed=(*observed, *(change.path for change in moved)),
            folders=tuple(
                folders.reversals(self._root, [each for event in commands for each in event.folders])
            ),
            left=tuple(sorted(change.path for change in plan.left)),
            lost=tuple(plan.lost),
            irreversible=tuple(dict.fromkeys([*notes, *net_notes, *plan.notes])),
        )

    async def _save(self, files: Sequence[tuple[str, Version | None]], replaced_by: Replacer) -> None:
        """Store what is about to be replaced, and list it for `restore`."""
        versions = [(path, version) for path, version in files if version]
        # A copy that the session holds already may be damaged, so each is stored afresh.
        packed = await finish_in_thread(
            lambda: {version.digest: compress(version) for _, version in versions}
        )
        self._records.contents.update(packed)
        now = time.time()
        note_saved(
            self._vault, [SavedVersion(path, name_of(each), now, replaced_by) for path, each in versions]
        )

    async def _write(
        self, writes: Sequence[Write], reversals: list[FolderChange], moves: Sequence[Move] = ()
    ) -> list[str]:
        """Write all or nothing. The result is the conflicts."""
        made_by_tools = set(self._records.folders)

        written = await finish_in_thread(
            lambda: _carry_out(self._root, writes, moves, reversals, made_by_tools)
        )
        if not written.conflicts:
            known = {change.path for change in reversals}
            self._records.note([folder for folder in written.folders if folder not in known], ())
            self.forget_reads()
        return written.conflicts


def _carry_out(
    root: str,
    writes: Sequence[Write],
    moves: Sequence[Move],
    reversals: list[FolderChange],
    made_by_tools: set[str],
) -> Written:
    with folders.opened_up(root, reversals):
        written = write_all(root, writes)
        if written.conflicts:
            return written
        for move in moves:
            rename(root, move.source, move.destination, move.version)
        emptied = {folder for write in writes if write.after is None for folder in parents(write.path)}
        for folder in sorted(emptied & made_by_tools, reverse=True):
            remove_if_empty(root, folder)
        folders.make_and_remove(root, reversals)
    folders.set_modes(root, reversals)
    return written


def _other_notes(event: FilesChanged) -> list[str]:
    """What a command's event says beside refs and folders, of which undo tells only the net change."""
    told_in_sum = {*refs.describe_refs(event.refs), *describe_uncopied(event.uncopied)}
    return [note for note in event.irreversible if note not in told_in_sum]


def _describe_move(move: Move) -> FileChange:
    return FileChange(path=move.destination, kind="added", after=move.version, moved_from=move.source)


def _writes(steps: Sequence[FileReversal], replaced: Collection[str]) -> list[Write]:
    return [
        Write(step.change.path, step.present, step.target, detach=step.change.path in replaced)
        for step in steps
        if step.present != step.target
    ]
