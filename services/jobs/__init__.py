"""Work that happens after a commit. The job row, written with the change, is the outbox."""
