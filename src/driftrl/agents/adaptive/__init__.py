"""The default agent: filters that find the pace of change, under a planner that never stops."""
