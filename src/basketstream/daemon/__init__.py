"""`basketstream run`: the pipeline between Kafka topics, exactly once."""
