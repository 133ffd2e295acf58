//! Manifests, in which test settings sit beside dependencies that a fix may need.

mod document;
mod sections;
mod settings;

pub(crate) use document::{Format, package_scripts, strings_at};
pub(crate) use sections::merge_sections;
pub(crate) use settings::merge_settings;
