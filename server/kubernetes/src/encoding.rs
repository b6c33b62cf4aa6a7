//! Decodes byte fields as the API server does.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

/// Decodes as Go's `base64.StdEncoding` does: padding is required, line breaks are skipped, and the
/// unused bits of the last character may be set.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    LENIENT.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Returns `None` unless the text is base64 for valid UTF-8.
pub fn decode_base64_text(encoded: &str) -> Option<String> {
    String::from_utf8(decode_base64(encoded)?).ok()
}
