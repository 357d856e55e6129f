locals {
  editor        = "roles/bigquery.dataEditor"
  ledger_users  = ["lander", "purger", "runner"]
  reader_grants = { for member in var.readers : member => { role = "roles/bigquery.dataViewer", member = member } }
}

module "ledger" {
  source         = "./modules/ledger"
  project_id     = var.project_id
  location       = local.location
  encryption_key = var.encryption_keys.bigquery
  labels         = var.labels
  iam = merge(
    local.reader_grants,
    { for name in local.ledger_users : name => { role = local.roles.ledger_writer, member = local.members[name] } },
  )
  depends_on = [google_project_service.enabled, google_kms_crypto_key_iam_member.bigquery]
}

module "landing_datasets" {
  source = "./modules/dataset"
  for_each = {
    landing       = "A view of each feed's balanced snapshots."
    landing_parts = "The tables behind the views of landing."
  }
  project_id     = var.project_id
  name           = each.key
  description    = each.value
  location       = local.location
  encryption_key = var.encryption_keys.bigquery
  labels         = var.labels
  iam            = { for name in local.ledger_users : name => { role = local.editor, member = local.members[name] } }
  depends_on     = [google_project_service.enabled, google_kms_crypto_key_iam_member.bigquery]
}

module "warehouse_datasets" {
  source = "./modules/dataset"
  for_each = merge({ for name in var.datasets : name => null }, {
    lz           = "The functions that converted jobs call, and the checkpoints of their loads."
    lz_baselines = "The rows that tables were re-baselined from."
    lz_models    = "What each model has applied."
    lz_rollback  = "Clones of the tables that a date's jobs change, from before they ran."
    main         = "The tables of scripts that name no database."
  })
  project_id     = var.project_id
  name           = each.key
  description    = each.value
  location       = local.location
  encryption_key = var.encryption_keys.bigquery
  labels         = var.labels
  iam = merge(
    local.reader_grants,
    { runner = { role = local.editor, member = local.members.runner } },
    # Before it purges, lz asks which snapshots each model has applied, and whether its table is still there.
    contains(["lz", "lz_baselines", "lz_rollback"], each.key) ? {} : {
      purger = {
        role   = each.key == "lz_models" ? "roles/bigquery.dataViewer" : "roles/bigquery.metadataViewer"
        member = local.members.purger
      }
    },
  )
  depends_on = [google_project_service.enabled, google_kms_crypto_key_iam_member.bigquery]
}
