//! Hadoop's and Amazon's credentials providers. Choosing among them makes no request.

use std::time::Duration;

use reqwest::Url;

use super::amazon::{amazon_region, host_of, is_region, region, static_keys};
use super::keys::{Keys, Variables, no_credentials};
use crate::error::{Error, Result, ResultExt};
use crate::io::object::{Profile, ProfileFiles, Role, S3Credentials, amazon_endpoint};

const DEFAULT_CHAIN: &str = "Simple,EnvironmentVariable";
const AMAZONS_CHAIN: &str = "EnvironmentVariable,WebIdentityToken,Profile,IAMInstance";
const SESSION_NAME: &str = "libpaimon";
/// Of profiles that assume a role with the keys of another.
const LONGEST_CHAIN_OF_PROFILES: usize = 8;
/// Besides the loopback interface, the agents of ECS and EKS.
const CONTAINER_HOSTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"];

type Offer = Result<Option<S3Credentials>>;

/// The first of the providers that has something to offer.
pub(super) fn credentials(keys: &Keys, variables: Variables) -> Result<S3Credentials> {
    let classes = keys.text("aws.credentials.provider").unwrap_or(DEFAULT_CHAIN);
    Providers { keys, variables, is_for_role: false }.first_of(classes)?.ok_or_else(|| {
        no_credentials("set 's3.access-key' and 's3.secret-key', or 's3.aws.credentials.provider'")
    })
}

#[derive(Clone, Copy)]
struct Providers<'a> {
    keys: &'a Keys,
    variables: Variables<'a>,
    /// The keys are wanted for assuming the role of the options.
    is_for_role: bool,
}

impl Providers<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        (self.variables)(name).map(|value| value.trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn first_of(&self, classes: &str) -> Offer {
        for class in classes.split(',').map(str::trim).filter(|class| !class.is_empty()) {
            if let Some(credentials) = self.offer(class.rsplit('.').next().unwrap_or_default())? {
                return Ok(Some(credentials));
            }
        }
        Ok(None)
    }

    fn offer(&self, class: &str) -> Offer {
        let lower = class.to_ascii_lowercase();
        let name = lower.split("credential").next().unwrap_or_default();
        match name.trim_end_matches("aws") {
            "simple" | "temporary" => static_keys(self.keys),
            "environmentvariable" => Ok(self.environment()),
            "anonymous" => Ok(Some(S3Credentials::Anonymous)),
            "default" => self.first_of(AMAZONS_CHAIN),
            "profile" => self.chosen_profile(),
            "assumedrole" if !self.is_for_role => self.assumed_role().map(Some),
            "webidentitytoken" | "webidentitytokenfile" => self.web_identity(),
            "container" => self.container(),
            "instanceprofile" => self.instance(),
            "iaminstance" | "ec2container" => self.first_of("Container,InstanceProfile"),
            // Its key makes the value look like a secret, which a class name is not.
            _ => Err(Error::unsupported(format_args!("the credentials provider '{class}' here"))),
        }
    }

    fn environment(&self) -> Option<S3Credentials> {
        Some(S3Credentials::Keys {
            id: self.variable("AWS_ACCESS_KEY_ID")?,
            secret: self.variable("AWS_SECRET_ACCESS_KEY")?,
            token: self.variable("AWS_SESSION_TOKEN"),
        })
    }

    fn web_identity(&self) -> Offer {
        let token_file = self.variable("AWS_WEB_IDENTITY_TOKEN_FILE");
        let Some((token_file, arn)) = token_file.zip(self.variable("AWS_ROLE_ARN")) else {
            return Ok(None);
        };
        let role = self.role(&arn, self.variable("AWS_ROLE_SESSION_NAME").as_deref(), [])?;
        Ok(Some(S3Credentials::WebIdentity { token_file, role }))
    }

    fn container(&self) -> Offer {
        const FULL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
        let url = match self.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") {
            Some(path) => format!("http://{}/{}", CONTAINER_HOSTS[0], path.trim_start_matches('/')),
            None => match self.url_in(FULL)? {
                None => return Ok(None),
                Some(url) if url.scheme() == "https" || is_local(&url) => url.into(),
                Some(_) => {
                    return Err(Error::invalid_argument(format_args!(
                        "{FULL} must use HTTPS, or name this machine or the agent of ECS or EKS"
                    )));
                }
            },
        };
        Ok(Some(S3Credentials::Container {
            url,
            token: self.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
            token_file: self.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        }))
    }

    fn instance(&self) -> Offer {
        let disabled = self.variable("AWS_EC2_METADATA_DISABLED");
        if disabled.is_some_and(|text| text.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        let url = self.url_in("AWS_EC2_METADATA_SERVICE_ENDPOINT")?;
        let url = url.as_ref().map_or("http://169.254.169.254", Url::as_str);
        Ok(Some(S3Credentials::InstanceMetadata { url: url.trim_end_matches('/').into() }))
    }

    fn url_in(&self, variable: &str) -> Result<Option<Url>> {
        let parse = |text: String| {
            let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            url.ok_or_else(|| Error::invalid_argument(format_args!("{variable} is no HTTP URL")))
        };
        self.variable(variable).map(parse).transpose()
    }

    fn assumed_role(&self) -> Result<S3Credentials> {
        let keys = self.keys;
        let arn = keys.text("assumed.role.arn").ok_or_else(|| {
            Error::invalid_argument("assuming a role needs the option 's3.assumed.role.arn'")
        })?;
        let classes = keys.text("assumed.role.credentials.provider").unwrap_or(DEFAULT_CHAIN);
        let source = Self { is_for_role: true, ..*self }.first_of(classes)?.ok_or_else(|| {
            no_credentials("a role needs keys, or 's3.assumed.role.credentials.provider'")
        })?;
        const DURATION: &str = "assumed.role.session.duration";
        let seconds = keys.value(DURATION)?.unwrap_or(Duration::from_secs(1800)).as_secs();
        if seconds == 0 {
            return Err(keys.refuse(DURATION, "a duration with a unit, such as 30 min"));
        }
        let seconds = seconds.to_string();
        let more = [
            ("DurationSeconds", Some(seconds.as_str())),
            ("ExternalId", keys.text("assumed.role.external.id")),
            ("Policy", keys.text("assumed.role.policy")),
        ];
        let role = self.role(arn, keys.text("assumed.role.session.name"), more)?;
        Ok(S3Credentials::AssumedRole { source: source.into(), role })
    }

    fn role<const N: usize>(
        &self,
        arn: &str,
        session_name: Option<&str>,
        more: [(&'static str, Option<&str>); N],
    ) -> Result<Role> {
        let endpoint = match self.keys.url("assumed.role.sts.endpoint", "https")? {
            None => self.url_in("AWS_ENDPOINT_URL_STS")?.map(String::from),
            given => given,
        };
        let of_endpoint = match endpoint.as_deref().map(host_of) {
            Some("sts.amazonaws.com") => Some("us-east-1"),
            host => host.and_then(amazon_region),
        };
        let sts_region = region(self.keys, "assumed.role.sts.endpoint.region")?
            .or(of_endpoint.map(Into::into))
            .or_else(|| self.variable("AWS_REGION").filter(|text| is_region(text)))
            .or(region(self.keys, "region")?)
            .unwrap_or_else(|| "us-east-1".into());
        let session = ("RoleSessionName", session_name.or(Some(SESSION_NAME)));
        let given = more.into_iter().chain([session]);
        Ok(Role {
            arn: arn.into(),
            parameters: given.filter_map(|(name, value)| Some((name, value?.into()))).collect(),
            sts_endpoint: endpoint.unwrap_or_else(|| amazon_endpoint("sts", &sts_region)),
            sts_region,
        })
    }

    fn chosen_profile(&self) -> Offer {
        let in_home = |name| self.variable("HOME").map(|home| format!("{home}/.aws/{name}"));
        let files = ProfileFiles {
            config: self.variable("AWS_CONFIG_FILE").or_else(|| in_home("config")),
            credentials: (self.keys.text("auth.profile.file").map(Into::into))
                .or_else(|| self.variable("AWS_SHARED_CREDENTIALS_FILE"))
                .or_else(|| in_home("credentials")),
        };
        let named = self.keys.text("auth.profile.name").map(Into::into);
        match named.or_else(|| self.variable("AWS_PROFILE")) {
            // Going on to the next provider would work as somebody else.
            Some(name) => self.required_profile(&files, &name, 0).map(Some),
            None => self.profile(&files, "default", 0),
        }
    }

    fn required_profile(
        &self,
        files: &ProfileFiles,
        name: &str,
        depth: usize,
    ) -> Result<S3Credentials> {
        let missing = || no_credentials(&format!("the profile '{name}' is missing or has none"));
        self.profile(files, name, depth)?.ok_or_else(missing)
    }

    fn profile(&self, files: &ProfileFiles, name: &str, depth: usize) -> Offer {
        if depth > LONGEST_CHAIN_OF_PROFILES {
            return Err(Error::invalid_argument("its source profiles go round in a circle"));
        }
        let Some(profile) = files.read(name)? else { return Ok(None) };
        self.offer_of(&profile, files, name, depth).context(|| format!("the profile '{name}'"))
    }

    fn offer_of(&self, profile: &Profile, files: &ProfileFiles, name: &str, depth: usize) -> Offer {
        let setting = |key: &str| profile.get(key).map(String::as_str);
        let refuse = |keys: &[&str]| match keys.iter().find(|key| setting(key).is_some()) {
            Some(key) => Err(Error::unsupported(format_args!("the setting '{key}'"))),
            None => Ok(()),
        };
        let own_keys = setting("aws_access_key_id")
            .map(|_| S3Credentials::Profile { files: files.clone(), name: name.into() });
        // As a source, a profile with both keys and a role gives its keys.
        let arn = if depth > 0 && own_keys.is_some() { None } else { setting("role_arn") };
        let Some(arn) = arn else {
            if own_keys.is_none() {
                refuse(&["credential_process", "sso_session", "sso_start_url"])?;
            }
            return Ok(own_keys);
        };
        refuse(&["mfa_serial"])?;
        let more = [
            ("DurationSeconds", setting("duration_seconds")),
            ("ExternalId", setting("external_id")),
        ];
        let role = self.role(arn, setting("role_session_name"), more)?;
        if let Some(file) = setting("web_identity_token_file") {
            return Ok(Some(S3Credentials::WebIdentity { token_file: file.into(), role }));
        }
        let kind = setting("credential_source").map(str::to_ascii_lowercase);
        let source = match (setting("source_profile"), kind.as_deref()) {
            (Some(other), _) => Some(self.required_profile(files, other, depth + 1)?),
            (None, Some("environment")) => self.environment(),
            (None, Some("ecscontainer")) => self.container()?,
            (None, Some("ec2instancemetadata")) => self.instance()?,
            _ => None,
        };
        let source = source.ok_or_else(|| {
            no_credentials("its role needs a 'source_profile' or 'credential_source' with keys")
        })?;
        Ok(Some(S3Credentials::AssumedRole { source: source.into(), role }))
    }
}

fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost"
        || CONTAINER_HOSTS.contains(&host)
        || address.is_ok_and(|ip| ip.is_loopback())
}
