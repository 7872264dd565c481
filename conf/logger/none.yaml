# Nothing is logged.
{}
