//! A connection URL, read as libpq reads it.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;

use crate::tls::{Mode, Tls};

/// Why a URL cannot be used. It quotes no part that could be a password.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the store's URL: {0}")]
pub struct InvalidAddress(String);

/// Where a database is, and how to be let in. It is shown without its password.
#[derive(Clone)]
pub struct Address {
    pub(crate) config: Config,
    pub(crate) tls: Tls,
    public: String,
    password: Option<String>,
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Address {
    /// Whether `text` is meant as such a URL.
    pub fn is_url(text: &str) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme))
    }

    /// Reads a `postgres://` URL. What it leaves out comes from libpq's `variable`s.
    pub fn parse(
        url: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, InvalidAddress> {
        let refuse = |why: &str| InvalidAddress(why.to_owned());
        let (scheme, rest) = (url.split_once("://").filter(|_| Self::is_url(url)))
            .ok_or_else(|| refuse("it must begin with postgres://"))?;
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        // Otherwise a part of the password would pass for the host, and be shown.
        if login.contains(['@', '/', '?']) {
            return Err(refuse("in a name or a password, write @ as %40, / as %2F and ? as %3F"));
        }
        let (user, password) = login.split_once(':').map_or((login, None), |it| (it.0, Some(it.1)));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let pairs = query.split('&').filter(|pair| !pair.is_empty());
        let pairs: Vec<_> = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect();
        let given = |key: &str| pairs.iter().rfind(|it| decode(it.0) == key).map(|it| decode(it.1));
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let setting =
            |key: &str| given(key).or_else(|| variable(&format!("PG{}", key.to_uppercase())));
        let without = |keys: &[&str]| {
            let kept = pairs.iter().filter(|(key, _)| !keys.contains(&&*decode(key)));
            let kept: Vec<_> = kept.map(|(key, value)| format!("{key}={value}")).collect();
            let (at, mark) =
                (if user.is_empty() { "" } else { "@" }, if kept.is_empty() { "" } else { "?" });
            format!("{scheme}://{user}{at}{place}{mark}{}", kept.join("&"))
        };

        let plain = without(&["password", "sslmode", "sslrootcert", "sslcert", "sslkey"]);
        let mut config: Config =
            plain.parse().map_err(|error| refuse(&crate::connection::explain(&error)))?;
        if config.get_hosts().is_empty() {
            config.host(variable("PGHOST").ok_or_else(|| refuse("it names no host"))?);
        }
        if let Some(port) =
            variable("PGPORT").filter(|_| !place.contains(':') && given("port").is_none())
        {
            return Err(refuse(&format!(
                "PGPORT is {port}, and is not read; put the port in the URL"
            )));
        }
        if let Some(user) = variable("PGUSER").filter(|_| config.get_user().is_none()) {
            config.user(user);
        }
        if let Some(name) = variable("PGDATABASE").filter(|_| config.get_dbname().is_none()) {
            config.dbname(name);
        }
        let password =
            given("password").or(password.map(decode)).or_else(|| variable("PGPASSWORD"));
        password.as_ref().map(|password| config.password(password));

        let file = |key, usual| {
            let usual =
                variable("HOME").map(|home| PathBuf::from_iter([&home, ".postgresql", usual]));
            setting(key).map(PathBuf::from).or(usual.filter(|file| file.exists()))
        };
        let mode = setting("sslmode").map(|mode| mode.parse::<Mode>()).transpose();
        let tls = Tls::new(
            mode.map_err(|error| refuse(&format!("sslmode: {error}")))?,
            file("sslrootcert", "root.crt"),
            file("sslcert", "postgresql.crt").zip(file("sslkey", "postgresql.key")),
        );
        Ok(Self { config, tls: tls.map_err(refuse)?, public: without(&["password"]), password })
    }

    /// The password, wherever it was given.
    pub fn password(&self) -> Option<&str> {
        self.password.as_deref()
    }

    /// The URL with the password in it, for a child that is to be let in.
    pub fn reveal(&self) -> String {
        let Some(password) = &self.password else { return self.public.clone() };
        let mark = if self.public.contains('?') { '&' } else { '?' };
        format!("{self}{mark}password={}", utf8_percent_encode(password, NON_ALPHANUMERIC))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.public)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(url: &str) -> Result<Address, InvalidAddress> {
        Address::parse(url, |_| None)
    }

    #[test]
    fn the_url_outranks_the_variables() {
        let variable = |name: &str| match name {
            "PGPASSWORD" => Some("theirs".to_owned()),
            "PGSSLMODE" => Some("verify-full".to_owned()),
            _ => None,
        };
        let parse = |url| Address::parse(url, variable);
        assert_eq!(
            parse("postgres://u:ours@h/d?sslmode=disable").unwrap().password(),
            Some("ours")
        );
        assert_eq!(parse("postgres://h/d?sslmode=require").unwrap().password(), Some("theirs"));
        assert!(parse("postgres://h/d").unwrap_err().to_string().contains("sslrootcert"));
    }

    proptest! {
        #[test]
        fn a_password_is_never_shown_however_it_is_typed(before in "[ -~]{0,4}", after in "[ -~]{0,4}") {
            let url = format!("postgres://user:{before}hunter2{after}@host:5432/db?sslmode=disable");
            let shown = format!("{:?}", parse(&url));
            prop_assert!(!shown.contains("hunter2"), "{shown}");
        }

        #[test]
        fn a_revealed_url_gives_the_same_password(password in "\\PC{1,12}") {
            let typed = utf8_percent_encode(&password, NON_ALPHANUMERIC);
            let address = parse(&format!("postgres://user:{typed}@host/db")).unwrap();
            prop_assert_eq!(address.to_string(), "postgres://user@host/db");
            let again = parse(&address.reveal()).unwrap();
            prop_assert_eq!((again.password(), again.to_string()), (Some(&*password), address.to_string()));
        }
    }
}
