//! The manual agrees with the code and with itself.

mod links;
mod options;
