"""Carrying out an undo, a redo or a restore. What any of them replaces is first stored in the session."""

import os
import time
from collections.abc import Callable, Collection, Sequence

from greenroom.core.approval import FileChange
from greenroom.core.errors import SessionError
from greenroom.core.events import ChangesApplied, FilesChanged, FolderChange, RefChange
from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.saved_versions import Replacer, SavedVersion, note_saved
from greenroom.core.session.vault import Vault
from greenroom.core.text.strings import first_few, native
from greenroom.core.tools.history import Change, Reverted
from greenroom.core.waiting import to_the_end
from greenroom.core.workspace.changes.records import FileRecords, digest_in
from greenroom.core.workspace.fs.disk import MIB, Version, name_of
from greenroom.core.workspace.fs.paths import parents, within
from greenroom.core.workspace.fs.writer import Write, remove_if_empty, write_all
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.undo.baseline import budget, refs
from greenroom.core.workspace.undo.baseline.path_state import LARGEST_KEPT, compress, decompress
from greenroom.core.workspace.undo.describing import MOST_NAMED, Describer
from greenroom.core.workspace.undo.reverting import folders
from greenroom.core.workspace.undo.reverting.plan import FileReversal, Planner, UndoPlan, look_at, net_changes


class Reverter:
    """Writes earlier versions for one session. Only the event loop touches the vault; threads get values."""

    def __init__(self, root: str, secrets: Secrets, vault: Vault) -> None:
        self._root, self._secrets, self._vault = root, secrets, vault
        self._records = FileRecords(vault)

    async def revert(
        self,
        events: Sequence[Change],
        *,
        leave_out: Collection[str] = (),
        unsettled: Collection[str] = (),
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
            planner = Planner(self._root, packed, budget.room(self._vault.folder))
            # These turns may have made a copy of what a later one, which is undone already, has lost.
            lost = [loss for event in events if not isinstance(event, ChangesApplied) for loss in event.lost]
            plan = planner.plan(changes, lost, left_out, unsettled)
            self._refuse_other_checkout(commands, plan)
            # What the writer finds in the way, such as a folder with the user's own files, conflicts too.
            blocked = set(write_all(self._root, _writes(plan.steps, replaced), dry_run=True).conflicts)
            blocked.difference_update(unsettled)
            plan.conflicts += [step for step in plan.steps if step.change.path in blocked]
            return plan, self._report(plan, commands)

        plan, report = await to_the_end(prepare)
        if commit is None or report.conflicts:
            return report
        await self._save([(step.change.path, step.present) for step in plan.steps], "undo")
        now, earlier = time.time(), [each for each in plan.left if digest_in(each.before) in packed]
        note_saved(self._vault, [SavedVersion(each.path, each.before, now, "command") for each in earlier])
        commit()
        if late := await self._write(_writes(plan.steps, replaced), list(report.folders)):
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

        writes = await to_the_end(prepare)
        await self._save([(write.path, write.before) for write in writes], "restore")
        commit()
        if blocked := await self._write(writes, []):
            raise SessionError(f"Nothing was restored: something is in the way of {', '.join(blocked)}.")
        describer = Describer(self._secrets)
        return await to_the_end(
            lambda: tuple(
                describer.change(each.path, each.before, each.after, ignored=False) for each in writes
            )
        )

    def forget_reads(self) -> None:
        self._records.reads.clear()

    def _report(self, plan: UndoPlan, commands: Sequence[FilesChanged]) -> Reverted:
        describer = Describer(self._secrets)
        steps = plan.conflicts or [step for step in plan.steps if step.present != step.target]
        files = tuple(
            describer.change(step.change.path, step.present, step.target, ignored=step.change.ignored)
            for step in steps
        )
        if plan.conflicts:
            return Reverted(files=files, conflicts=tuple(sorted(file.path for file in files)))
        undone_by_hand = self._notes_on_refs_that_are_back(commands)
        notes = [note for event in commands for note in event.irreversible if note not in undone_by_hand]
        return Reverted(
            files=files,
            observed=tuple(step.change.path for step in steps if step.change.observed),
            folders=tuple(
                folders.reversals(self._root, [each for event in commands for each in event.folders])
            ),
            left=tuple(sorted(change.path for change in plan.left)),
            lost=tuple(plan.lost),
            irreversible=tuple(dict.fromkeys([*notes, *plan.notes])),
        )

    async def _save(self, files: Sequence[tuple[str, Version | None]], replaced_by: Replacer) -> None:
        """Store what is about to be replaced, and list it for `restore`."""
        versions = [(path, version) for path, version in files if version]
        # A copy that the session holds already may be damaged, so each is stored afresh.
        packed = await to_the_end(lambda: {version.digest: compress(version) for _, version in versions})
        self._records.contents.update(packed)
        now = time.time()
        note_saved(
            self._vault, [SavedVersion(path, name_of(each), now, replaced_by) for path, each in versions]
        )

    async def _write(self, writes: Sequence[Write], reversals: list[FolderChange]) -> list[str]:
        """Write all or nothing. The result is the conflicts."""
        made_by_tools = set(self._records.folders)

        def work() -> tuple[list[str], list[str]]:
            folders.open_up(self._root, reversals)
            try:
                written = write_all(self._root, writes)
            finally:
                folders.close_again(self._root, reversals)
            if not written.conflicts:
                emptied = {
                    folder for write in writes if write.after is None for folder in parents(write.path)
                }
                folders.open_up(self._root, reversals)
                for folder in sorted(emptied & made_by_tools, reverse=True):
                    remove_if_empty(self._root, folder)
                folders.carry_out(self._root, reversals)
            known = {change.path for change in reversals}
            return written.conflicts, [folder for folder in written.folders if folder not in known]

        conflicts, made = await to_the_end(work)
        if not conflicts:
            self._records.note(made, ())
            self.forget_reads()
        return conflicts

    def _refuse_other_checkout(self, commands: Sequence[FilesChanged], plan: UndoPlan) -> None:
        """Putting one branch's files back under another would leave a tree that belongs to neither."""
        touched = {step.change.path for step in (*plan.steps, *plan.conflicts) if step.present != step.target}
        first: dict[str, RefChange] = {}
        for event in commands:
            for change in (each for each in event.refs if each.name == refs.HEAD):
                start = first.setdefault(change.repository, change)
                inside = [file.path for file in event.files if _is_in(file.path, change.repository)]
                now = self._refs_of(change.repository).get(refs.HEAD)
                if now and refs.left_its_checkout(start, now) and not touched.isdisjoint(inside):
                    back = refs.way_back(RefChange(start.repository, refs.HEAD, start.before, now))
                    raise SessionError(
                        "Nothing was changed, because git has checked out another branch since, and the earlier "
                        f"files would not match it. Go back with {back}, and undo again."
                    )

    def _notes_on_refs_that_are_back(self, commands: Sequence[FilesChanged]) -> set[str]:
        first: dict[tuple[str, str], str] = {}
        for change in (each for event in commands for each in event.refs):
            first.setdefault((change.repository, change.name), change.before)
        now = {repository: self._refs_of(repository) for repository in {each for each, _ in first}}
        return {
            note
            for event in commands
            for change, note in refs.describe_refs(event.refs).items()
            if now[change.repository].get(change.name, "") == first[change.repository, change.name]
        }

    def _refs_of(self, repository: str) -> dict[str, str]:
        top = (
            os.path.join(self._root, native(repository)) if repository else Repository.around(self._root).top
        )
        return refs.RefReader(top).read()


def _is_in(path: str, repository: str) -> bool:
    return not repository or within(path, repository)


def _writes(steps: Sequence[FileReversal], replaced: Collection[str]) -> list[Write]:
    return [
        Write(step.change.path, step.present, step.target, detach=step.change.path in replaced)
        for step in steps
        if step.present != step.target
    ]
