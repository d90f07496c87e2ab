//! hailer's operations: gather facts, ask the rules, act, record.
