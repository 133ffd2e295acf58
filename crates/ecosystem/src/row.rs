//! The shape of a row of the table.

use crate::{Generated, inline::Language, manifest::Format};

/// A glob for the last parts of a path, so that it matches at any depth.
pub(crate) type Pattern = &'static str;

/// The source of a regular expression.
pub(crate) type Expression = &'static str;

/// Dotted keys in a document. Each key may hold one `*`, and arrays are looked through.
pub(crate) type Keys = &'static [&'static str];

/// What is known of one ecosystem.
pub(crate) struct Ecosystem {
    /// Files that are tests. Adding one is honest.
    pub(crate) tests: &'static [Pattern],
    /// Files that steer the tests, so that even a new one can weaken them.
    pub(crate) config: &'static [Pattern],
    /// Files that count as `config` when they hold a match.
    pub(crate) config_if: &'static [(Pattern, Expression)],
    /// Files of which only parts concern the tests.
    pub(crate) mixed: &'static [(Pattern, Parts)],
    /// Programs that take their commands from a file of the project.
    pub(crate) runners: &'static [Runner],
    /// What tools leave behind. The first match counts.
    pub(crate) generated: &'static [(Pattern, Generated)],
    /// Files that can name a dependency by its path.
    pub(crate) manifests: &'static [(Pattern, Paths)],
    /// Test commands, each with the signs that must all be there. The first match counts.
    pub(crate) test_commands: &'static [(&'static [Sign], &'static str)],
}

/// Where the test parts of a file are.
pub(crate) enum Parts {
    /// In the syntax of source code.
    Inline(&'static Language),
    /// At keys of a document.
    Settings(Format, &'static [Setting]),
    /// In the sections of an INI file that have these names, each with at most one `*`.
    Sections(&'static [&'static str]),
}

/// Keys that decide which tests run, and how they may honestly change.
pub(crate) enum Setting {
    /// Values that may not change.
    Fixed(Keys),
    /// Lists that may gain entries.
    Growing(Keys),
    /// Lists that may lose entries.
    Shrinking(Keys),
    /// A list that may gain entries, but whose absence means "all".
    Selection(&'static str),
    /// Lists of named tables, in each of which the `fixed` keys may not change.
    Targets { lists: Keys, fixed: Keys },
    /// Cargo's `[[test]]` list, which may gain entries that say what Cargo would infer.
    CargoTests,
    /// The package scripts that the checks run.
    CheckedScripts,
}

/// A program such as `make`.
pub(crate) struct Runner {
    pub(crate) programs: &'static [&'static str],
    /// The files that it looks for, in its order of preference.
    pub(crate) files: &'static [&'static str],
    /// Whether it also looks in the folders above.
    pub(crate) climbs: bool,
    /// The options that name another file.
    pub(crate) file_options: &'static [&'static str],
    /// The options that name another folder.
    pub(crate) folder_options: &'static [&'static str],
    pub(crate) tasks: Tasks,
}

/// How a runner's file holds its commands.
pub(crate) enum Tasks {
    /// As indented lines. The file is protected whole.
    Recipes,
    /// As the `scripts` of a JSON document. Only those that run are protected.
    PackageScripts,
}

/// Where a manifest writes paths. In each expression, the first group that matches is the path.
pub(crate) enum Paths {
    /// In the strings at some keys.
    Values(Format, Keys, Expression),
    /// In lines.
    Lines(&'static [Expression]),
}

/// Something that a project's folder shows.
pub(crate) enum Sign {
    /// One of these files exists.
    Has(&'static [&'static str]),
    /// This file holds a match.
    Says(&'static str, Expression),
    /// This file holds no match.
    Omits(&'static str, Expression),
}
