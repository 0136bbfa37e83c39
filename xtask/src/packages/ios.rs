//! An XCFramework of static libraries, with their header and module map.

use super::{Job, archive, copy_own, fresh};
use crate::{Outcome, copy, llvm, run, write};

/// Each slice, with Rust's target and the linker's name for the platform.
const SLICES: [(&str, &str, &str); 2] = [
    ("ios-arm64", "aarch64-apple-ios", "ios"),
    ("ios-arm64-simulator", "aarch64-apple-ios-sim", "ios-simulator"),
];

/// All that a library may take from iOS's `libSystem`.
const IMPORTS: &str = "CCRandomGenerateBytes abort bzero free memcmp memcpy memmove memset \
    posix_memalign pthread_mutex_lock pthread_mutex_unlock sysctlbyname";

pub fn build(job: &Job) -> Outcome {
    let framework = fresh(&format!("{}/ios", job.home))?.join("PqairCentral.xcframework");
    let mut entries = String::new();
    for (slice, target, platform) in SLICES.into_iter().filter(|it| !job.left_out.contains(&it.1)) {
        let library = framework.join(slice).join("libpqair_central.a");
        copy(&archive(target)?, &library)?;
        // In a folder of its own, the module map cannot clash with another package's.
        copy_own("native/include", &framework.join(slice).join("Headers/PqairCentral"))?;

        // Linking all of it shows that an app needs to add nothing.
        let mut lld = llvm("rust-lld")?;
        lld.args("-flavor darwin -dylib -arch arm64 -dead_strip -u _pqair_central_poll".split(' '));
        lld.args(["-platform_version", platform, "14.0", "14.0", "-U", "dyld_stub_binder"]);
        lld.args(IMPORTS.split(' ').flat_map(|name| ["-U".into(), format!("_{name}")]));
        run(lld.arg(&library).arg("-o").arg(fresh(&format!("{target}/link"))?.join("linked")))?;

        let variant = "<key>SupportedPlatformVariant</key><string>simulator</string>";
        entries += &format!(
            "<dict>
  <key>LibraryIdentifier</key><string>{slice}</string>
  <key>LibraryPath</key><string>libpqair_central.a</string>
  <key>HeadersPath</key><string>Headers</string>
  <key>SupportedArchitectures</key><array><string>arm64</string></array>
  <key>SupportedPlatform</key><string>ios</string>{}
</dict>\n",
            if platform == "ios" { "" } else { variant }
        );
    }
    let list = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
<key>CFBundlePackageType</key><string>XFWK</string>
<key>XCFrameworkFormatVersion</key><string>1.0</string>
<key>AvailableLibraries</key><array>
{entries}</array>
</dict></plist>
"#
    );
    write(&framework.join("Info.plist"), &list)?;
    write(&framework.with_file_name("LICENSES.txt"), &job.licences)
}
