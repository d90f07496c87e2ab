//! Sealed homes, real clients and a scripted model server for hailer's tests.
