"""Run as `killed_restores.py BACKUP FOLDER`: restores into FOLDER/1, FOLDER/2 and so on, until one ends.

The nth is killed with SIGKILL just before its nth commit. They are forks, so that the imports are paid for once.
"""

import itertools
import os
import signal
import sys
from pathlib import Path

from daicho.ledger.keys.sqlite import SqliteKeyStore
from daicho.ledger.log.scan import quiet
from daicho.ledger.log.sqlite import SqliteLog
from daicho.runtime.restoring import restore
from daicho.settings.all import Settings


def die_before_commit(fatal):
    commits = itertools.count(1)

    def mortal(commit):
        def run(*arguments):
            if next(commits) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return commit(*arguments)

        return run

    SqliteKeyStore._commit, SqliteLog.append = mortal(SqliteKeyStore._commit), mortal(SqliteLog.append)


if __name__ == "__main__":
    backup, folder = map(Path, sys.argv[1:])
    for number in itertools.count(1):
        settings = Settings(data=folder / str(number))
        if (child := os.fork()) == 0:
            die_before_commit(number)
            restore(backup, None, settings, quiet)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)
