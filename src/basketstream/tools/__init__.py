"""What a person does to the topics beside the daemon: feed, backfill, check, and mend dead letters."""
