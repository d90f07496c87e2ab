//! The outside world as hailer sees it: clients, processes and files.
