//! A gateway's CAs, and the trust domain of each: `--ca`, `--issuer` and `--factory-ca`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pqair_pki::host::{CertificateBuf, TrustStore};

use crate::domains::{DomainError, Domains};
use crate::error::{Error, Result};
use crate::files::{self, in_file};
use crate::pki::link_path;
use crate::trust::CaFile;

/// Where a gateway's CAs are.
#[derive(Default)]
pub struct Sources<'a> {
    /// Each `FILE` or `NAME=FILE`.
    pub cas: &'a [PathBuf],
    /// Whether the unnamed file may have several roots.
    pub one_domain: bool,
    /// The file of the CA that issues to devices, and its chain.
    pub issuer: Option<(&'a Path, &'a [CertificateBuf])>,
    /// The files of the CAs whose devices may only enrol.
    pub factory_cas: &'a [PathBuf],
    /// How long after its end a certificate can still be renewed.
    pub grace: Duration,
}

/// A root's successor.
#[derive(Debug, Clone)]
pub struct Successor {
    /// The certificate by which the old root vouches for the new one's key.
    pub link: CertificateBuf,
    /// The new root.
    pub root: CertificateBuf,
}

/// The CAs that may vouch for devices.
#[non_exhaustive]
pub struct Authorities {
    /// Those of each domain, and of each factory.
    pub files: Vec<CaFile>,
    /// Which is in which domain.
    pub domains: Domains,
    /// Those that have succeeded another root.
    pub successors: Vec<Successor>,
}

/// The CAs of one trust domain.
struct Group<'a> {
    name: Option<&'a str>,
    file: CaFile,
    /// What `pki roll` has left beside its files. They tie roots together, and are no anchors.
    links: Vec<CertificateBuf>,
}

/// The domain and the file of a `--ca`. A file whose own name has a `=` is taken as it is.
fn split(argument: &Path) -> Result<(Option<&str>, &Path)> {
    match argument.to_str().filter(|_| !argument.exists()).and_then(|it| it.split_once('=')) {
        Some((name, file)) if Domains::is_name(name) => Ok((Some(name), Path::new(file))),
        Some((_, file)) if Path::new(file).exists() => {
            Err(Error::refused(format!("--ca {}: {}", argument.display(), DomainError::BadName)))
        }
        _ => Ok((None, argument)),
    }
}

fn links_beside(path: &Path, cas: &[CertificateBuf]) -> Result<Vec<CertificateBuf>> {
    let path = link_path(path);
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let mut links = files::read(&path)?.certificates().map_err(in_file(&path))?.to_vec();
    links.retain(|link| cas.iter().any(|ca| is_same_ca(ca, link)));
    Ok(links)
}

fn is_same_ca(one: &CertificateBuf, other: &CertificateBuf) -> bool {
    let (one, other) = (one.view(), other.view());
    one.subject() == other.subject() && one.public_key() == other.public_key()
}

fn has_issued(ca: &CertificateBuf, certificate: &CertificateBuf) -> bool {
    let (ca, certificate) = (ca.view(), certificate.view());
    certificate.claims_issuer(&ca) && TrustStore::check_signature(&certificate, &ca).is_ok()
}

impl Group<'_> {
    fn all(&self) -> Vec<CertificateBuf> {
        [&self.file.certificates[..], &self.links].concat()
    }

    /// The subjects of two roots, if it has more than one.
    fn two_roots(&self) -> Option<[String; 2]> {
        let store = TrustStore::from(self.all());
        let [first, second, ..] = store.roots()[..] else { return None };
        Some([first, second].map(|root| format!("{:?}", root.subject())))
    }

    /// How many certificates of a chain, from its start, lead up to one of these CAs.
    fn reach(&self, chain: &[CertificateBuf], links: &[CertificateBuf]) -> Option<usize> {
        let own = &self.file.certificates;
        chain.iter().enumerate().find_map(|(index, one)| {
            if own.iter().any(|ca| is_same_ca(ca, one)) {
                return Some(index);
            }
            let mut forms = links.iter().filter(|link| is_same_ca(link, one)).chain([one]);
            forms.any(|form| own.iter().any(|ca| has_issued(ca, form))).then_some(index + 1)
        })
    }

    fn successors(&self) -> Vec<Successor> {
        let is_root = |it: &CertificateBuf| it.view().claims_issuer(&it.view());
        let (roots, others): (Vec<_>, Vec<_>) = self.all().into_iter().partition(is_root);
        let links = others.into_iter().filter(|it| it.view().issuer() == it.view().subject());
        let successor = |link| {
            let root = roots.iter().find(|root| is_same_ca(root, &link))?.clone();
            Some(Successor { link, root })
        };
        links.filter_map(successor).collect()
    }
}

impl Sources<'_> {
    /// Reads the files, and gives each CA its domain. A root's successor is in that root's.
    pub fn read(&self) -> Result<Authorities> {
        let mut groups = self.read_groups()?;
        if let Some((path, chain)) = self.issuer {
            self.place_issuer(&mut groups, path, chain)?;
        }
        let (mut files, mut domains, mut successors) = (Vec::new(), Domains::default(), Vec::new());
        for group in groups {
            let path = &group.file.path;
            if group.name.is_none()
                && !self.one_domain
                && let Some([first, second]) = group.two_roots()
            {
                let why = format!(
                    "it has several roots, such as {first} and {second}, and each could issue the \
                     names of the other's devices. Give each further root as --ca NAME=FILE, or \
                     add --one-domain if they vouch for the same devices"
                );
                return Err(Error::in_file(path, why));
            }
            domains.add(group.name, &group.all()).map_err(in_file(path))?;
            successors.extend(group.successors());
            files.push(group.file);
        }
        if let Some((_, [issuer, ..])) = self.issuer {
            domains.issue_with(&issuer.view(), self.grace);
        }
        for path in self.factory_cas {
            // A factory's file may also hold the root above it.
            let mut file = CaFile::read(path)?;
            file.certificates.retain(|ca| domains.add_factory(&ca.view()));
            if file.certificates.is_empty() {
                let why = "it is in --ca or --issuer too, whose devices may do more than enrol; \
                           give the factory a CA of its own";
                return Err(Error::in_file(path, why));
            }
            files.push(file);
        }
        Ok(Authorities { files, domains, successors })
    }

    fn read_groups(&self) -> Result<Vec<Group<'_>>> {
        let (mut groups, mut unnamed) = (Vec::<Group<'_>>::new(), 0);
        for argument in self.cas {
            let (name, path) = split(argument)?;
            let file = CaFile::read(path)?;
            let links = links_beside(path, &file.certificates)?;
            unnamed += usize::from(name.is_none());
            match groups.iter_mut().find(|group| group.name == name) {
                Some(group) => {
                    group.file.absorb(file);
                    group.links.extend(links);
                }
                None => groups.push(Group { name, file, links }),
            }
        }
        if unnamed > 1 && groups.iter().any(|it| it.name.is_none() && it.two_roots().is_some()) {
            return Err(Error::refused(
                "only one --ca can have no name; give each further one as --ca NAME=FILE. A root's \
                 successor needs no name, if its .link.pem lies beside it",
            ));
        }
        Ok(groups)
    }

    /// Trusts the issuer and the CAs between it and `--ca`, so that a device need send none.
    fn place_issuer(
        &self,
        groups: &mut Vec<Group<'_>>,
        path: &Path,
        chain: &[CertificateBuf],
    ) -> Result<()> {
        let links = links_beside(path, chain)?;
        let reached =
            groups.iter().enumerate().find_map(|(at, it)| Some((at, it.reach(chain, &links)?)));
        let unnamed = groups.iter().position(|group| group.name.is_none());
        let (at, len) = match (reached, unnamed) {
            (Some(reached), _) => reached,
            (None, Some(at)) if self.one_domain => (at, 1),
            (None, Some(_)) => {
                let why = "the issuer is under no CA of --ca; add the CAs between them to its \
                           file, or add --one-domain if both vouch for the same devices";
                return Err(Error::in_file(path, why));
            }
            (None, None) => {
                let file = CaFile::holding(path, Vec::new());
                groups.push(Group { name: None, file, links: Vec::new() });
                (groups.len() - 1, 1)
            }
        };
        groups[at].file.absorb(CaFile::holding(path, chain.iter().take(len).cloned().collect()));
        groups[at].links.extend(links);
        Ok(())
    }
}
