//! The only code that runs `helm`. It renders charts and downloads them, and never lets Helm reach
//! a cluster. Both can run a chart's or a repository's code, so the caller needs the user's trust.

mod archives;
mod download;
mod program;
mod render;
mod render_cache;

pub use archives::ArchiveFolders;
pub use download::{DownloadError, download};
pub use program::Helm;
pub use render::render;
pub use render_cache::RenderCache;
