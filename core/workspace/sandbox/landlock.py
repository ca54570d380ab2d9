"""Landlock inside bubblewrap, whose mounts cannot hide a path that is made or replaced while a command runs.

Landlock forbids mounting, so it has to come between bubblewrap and the shell. Perl can make the three system
calls there, is on nearly every Linux, and starts about ten times as fast as Python.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from greenroom.core.workspace.files.paths import within_any
from greenroom.core.workspace.sandbox.layout import Layout

# Only reading files is limited. Landlock refuses moves between folders unless they are granted too.
_PROGRAM = r"""
my ($READ, $MOVE, $CREATE, $ADD, $RESTRICT) = (1 << 2, 1 << 13, 444, 445, 446);
sub words { my @words; push @words, $_ until ($_ = shift @ARGV) eq "--"; @words }
my ($flags, @granted) = words();
my @split = words();
my %skipped = map { $_ => 1 } @split, words();
for my $folder (@split) {
    opendir my $entries, $folder or next;
    push @granted, grep !$skipped{$_}, map "$folder/$_" =~ s{^//}{/}r, grep !/^\.\.?\z/, readdir $entries;
}
my $rules = syscall $CREATE, my $limited = pack("Q", $READ | $MOVE), 8, 0;
for my $path (@granted) {
    sysopen my $file, $path, $flags or next;
    syscall $ADD, $rules, 1, my $rule = pack("Ql", -d $file ? $READ | $MOVE : $READ, fileno $file), 0;
}
syscall($RESTRICT, $rules, 0) == 0 or die "Landlock cannot be used\n";
delete $ENV{PERL_BADLANG};
exec { $ARGV[0] } @ARGV or die "$ARGV[0]: $!\n";
"""

QUIET = ["--setenv", "PERL_BADLANG", "0"]
"""For bubblewrap. Without it, Perl complains of a locale that is not installed."""


def arguments(perl: str, layout: Layout) -> list[str]:
    """What comes before the shell. Of a folder above a closed path, only its present entries can be read."""
    granted = [str(os.O_PATH | os.O_NOFOLLOW), layout.root, *layout.writable]
    split = [folder for folder in above(layout.closed) if not within_any(folder, layout.closed)] or ["/"]
    # The switches keep Perl from loading or printing anything at the environment's bidding.
    return [perl, "-tXf", "-C0", "-e", _PROGRAM, *granted, "--", *split, "--", *layout.closed, "--"]


def above(paths: Iterable[str]) -> list[str]:
    """The folders that Landlock must grant entry by entry, to leave these paths out."""
    folders = {os.path.dirname(path) for path in paths}
    return sorted(folders.union(*(map(str, Path(folder).parents) for folder in folders)))
