//! What a loaded table asks its server for: its history, and the token that opens its files.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::client::{Client, Failure, member, sorted};
use crate::catalog::names::{check_database, check_name};
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::meta::{BranchChange, PartitionStatistics, RollbackTarget, Snapshot, VersionCatalog};
use crate::options::{CredentialSource, RawOptions};
use crate::runtime::{Env, Renewed};
use crate::table::Identifier;

/// The address of a table or one of its branches.
pub(super) struct Address {
    database: String,
    object: String,
}

impl Address {
    /// A system table has the address of its base table.
    pub(super) fn of(identifier: &Identifier) -> Result<Self> {
        check_database(&identifier.database)?;
        check_name(&identifier.table, "table")?;
        let object = Identifier { system_table: None, ..identifier.clone() }.object_name();
        Ok(Self { database: identifier.database.clone(), object })
    }

    pub(super) fn path<'a>(&'a self, rest: &[&'a str]) -> Vec<&'a str> {
        [&["databases", &self.database, "tables", &self.object], rest].concat()
    }

    pub(super) fn to_json(&self) -> Value {
        json!({"database": self.database, "object": self.object})
    }
}

pub(super) struct RemoteHistory {
    pub(super) client: Client,
    pub(super) identifier: Identifier,
    /// Keeps a commit out of a table that was dropped and created again.
    pub(super) table_id: Option<String>,
}

impl RemoteHistory {
    fn on(&self, branch: &str) -> Result<Address> {
        let identifier = self.identifier.on_branch(branch)?;
        if identifier.branch() != branch || branch.contains('$') {
            return Err(Error::invalid_argument(format_args!(
                "a catalog has no name for branch '{branch}'"
            )));
        }
        Address::of(&identifier)
    }
}

impl VersionCatalog for RemoteHistory {
    fn latest_snapshot(&self, env: &Env, branch: &str) -> Result<Option<Snapshot>> {
        let address = self.on(branch)?;
        match self.client.send(env, Method::GET, &address.path(&["snapshot"]), None, None) {
            Ok(reply) if reply["snapshot"].is_null() => Ok(None),
            Ok(reply) => member(&reply["snapshot"], "snapshot").map(Some),
            Err(Failure { error, resource, .. })
                if error.is_not_found() && resource.as_deref() == Some("SNAPSHOT") =>
            {
                Ok(None)
            }
            Err(failure) => Err(failure.error),
        }
    }

    fn snapshot(&self, env: &Env, branch: &str, id: Option<i64>) -> Result<Option<Snapshot>> {
        let version = id.map_or_else(|| "EARLIEST".to_owned(), |id| id.to_string());
        let reply = self.client.get(env, &self.on(branch)?.path(&["snapshots", &version]));
        reply.optional()?.map_or(Ok(None), |reply| member(&reply, "snapshot"))
    }

    fn commit(
        &self,
        env: &Env,
        branch: &str,
        base_uuid: Option<&str>,
        snapshot: &Snapshot,
        statistics: &[PartitionStatistics],
    ) -> Result<bool> {
        let body = json!({
            "tableId": self.table_id,
            "baseSnapshotUuid": base_uuid,
            "snapshot": snapshot,
            "statistics": statistics,
        });
        let unknown = |error: Error| error.with_code(ErrorCode::CommitUnknown);
        let address = self.on(branch)?;
        match self.client.send(env, Method::POST, &address.path(&["commit"]), None, Some(body)) {
            Ok(reply) => member(&reply, "success").map_err(unknown),
            Err(failure) if failure.may_have_applied => Err(unknown(failure.error)),
            Err(failure) if failure.error.code() == ErrorCode::AlreadyExists => Ok(false),
            Err(failure) => Err(failure.error),
        }
    }

    fn roll_back(&self, env: &Env, branch: &str, target: RollbackTarget<'_>) -> Result<()> {
        if let RollbackTarget::Tag { tag_name } = target {
            check_name(tag_name, "tag")?;
        }
        self.client.post(env, &self.on(branch)?.path(&["rollback"]), json!({"instant": target}))
    }

    fn create_tag(
        &self,
        env: &Env,
        branch: &str,
        name: &str,
        snapshot_id: Option<i64>,
        lifetime: Option<Duration>,
    ) -> Result<()> {
        check_name(name, "tag")?;
        let retained = lifetime.map(|time| format!("{} ms", time.as_millis()));
        let body = json!({"tagName": name, "snapshotId": snapshot_id, "timeRetained": retained});
        self.client.optional_routes().post(env, &self.on(branch)?.path(&["tags"]), body)
    }

    fn delete_tag(&self, env: &Env, branch: &str, name: &str) -> Result<()> {
        check_name(name, "tag")?;
        self.client.optional_routes().delete(env, &self.on(branch)?.path(&["tags", name]))
    }

    fn tag_names(&self, env: &Env, branch: &str) -> Result<Vec<String>> {
        self.client
            .optional_routes()
            .list(env, &self.on(branch)?.path(&["tags"]), "tags")
            .map(sorted)
    }

    fn tagged_snapshot(&self, env: &Env, branch: &str, name: &str) -> Result<Snapshot> {
        check_name(name, "tag")?;
        member(
            &self.client.optional_routes().get(env, &self.on(branch)?.path(&["tags", name]))?,
            "snapshot",
        )
    }

    fn branch_names(&self, env: &Env, branch: &str) -> Result<Vec<String>> {
        self.client
            .optional_routes()
            .list(env, &self.on(branch)?.path(&["branches"]), "branches")
            .map(sorted)
    }

    fn change_branch(
        &self,
        env: &Env,
        branch: &str,
        name: &str,
        change: BranchChange<'_>,
    ) -> Result<()> {
        let (client, address) = (self.client.optional_routes(), self.on(branch)?);
        check_name(name, "branch")?;
        match change {
            BranchChange::Create { from_tag } => {
                from_tag.map_or(Ok(()), |tag| check_name(tag, "tag"))?;
                let body = json!({"branch": name, "fromTag": from_tag});
                client.post(env, &address.path(&["branches"]), body)
            }
            BranchChange::Rename { to } => {
                check_name(to, "branch")?;
                let path = address.path(&["branches", name, "rename"]);
                client.post(env, &path, json!({"toBranch": to}))
            }
            BranchChange::Delete => client.delete(env, &address.path(&["branches", name])),
            BranchChange::FastForward => client.post(
                env,
                &address.path(&["branches", name, "forward"]),
                json!({"branch": name}),
            ),
        }
    }
}

pub(super) struct DataToken {
    pub(super) client: Client,
    pub(super) address: Address,
    pub(super) identity: u64,
    /// Lies over the endpoint in the token.
    pub(super) oss_endpoint: Option<String>,
    pub(super) token: Renewed<RawOptions>,
}

impl DataToken {
    fn fetch(&self, env: &Env) -> Result<(RawOptions, i64)> {
        let reply = self.client.get(env, &self.address.path(&["token"]))?;
        let mut token: RawOptions = member(&reply, "token")?;
        token.extend(self.oss_endpoint.clone().map(|url| ("fs.oss.endpoint".into(), url)));
        // Servers send the first name, and the OpenAPI document has the second.
        Ok((token, member(&reply, "expiresAtMillis").or_else(|_| member(&reply, "expiresAt"))?))
    }
}

impl CredentialSource for DataToken {
    fn current(&self, env: &Env) -> Result<Arc<RawOptions>> {
        self.token.get(env, || self.fetch(env)).map_err(|error| match error.code() {
            // It would pass for the absence of the file that is being opened.
            ErrorCode::NotFound => error.with_code(ErrorCode::PermissionDenied),
            _ => error,
        })
    }

    fn expire(&self, refused: &Arc<RawOptions>) {
        self.token.expire(refused);
    }

    fn identity(&self) -> u64 {
        self.identity
    }
}
