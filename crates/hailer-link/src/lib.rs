//! The way to other machines: keys, sealed frames and the broker.
