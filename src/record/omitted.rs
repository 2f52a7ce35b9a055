//! Tells which fields are left out of stored JSON.

/// For `skip_serializing_if`: a field that reads back as `false` or 0 need not be written.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
