//! The ways to a person: desktop, push and phone.
