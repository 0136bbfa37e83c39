//! The QR code for a unit's label.

use std::fmt::Write;

use qrcodegen::{QrCode, QrCodeEcc};
use zeroize::Zeroizing;

use crate::error::{Error, Result};

/// Modules of white that a scanner needs around the code.
const QUIET_ZONE: i32 = 4;

/// An SVG image of `text`, with one unit for each module, that scales to any label.
pub(super) fn qr_code(text: &str) -> Result<Zeroizing<String>> {
    let code = QrCode::encode_text(text, QrCodeEcc::Medium).map_err(Error::failed)?;
    let (size, side) = (code.size(), code.size() + 2 * QUIET_ZONE);
    let mut svg = Zeroizing::new(String::with_capacity(16 << 10));
    let _ = write!(
        svg,
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {side} {side}" shape-rendering="crispEdges"><rect width="{side}" height="{side}" fill="white"/><path d=""#
    );
    let modules = (0..size).flat_map(|y| (0..size).map(move |x| (x, y)));
    for (x, y) in modules.filter(|&(x, y)| code.get_module(x, y)) {
        let _ = write!(svg, "M{},{}h1v1h-1z", x + QUIET_ZONE, y + QUIET_ZONE);
    }
    svg.push_str("\"/></svg>\n");
    Ok(svg)
}
