#include "test/support/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

static X509 *sign(EVP_PKEY *key, const char *names)
{
	X509 *made = must(X509_new());
	X509_NAME *subject = X509_get_subject_name(made);
	X509_EXTENSION *extension =
		must(X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, names));

	X509_set_version(made, X509_VERSION_3);
	X509_gmtime_adj(X509_getm_notBefore(made), -3600);
	X509_gmtime_adj(X509_getm_notAfter(made), 3600);
	X509_NAME_add_entry_by_txt(subject, "O", MBSTRING_ASC, (const uint8_t *)"test", -1, -1, 0);
	X509_set_issuer_name(made, subject);
	X509_set_pubkey(made, key);
	X509_add_ext(made, extension, -1);
	X509_EXTENSION_free(extension);
	ck_assert(X509_sign(made, key, EVP_sha256()));
	return made;
}

struct certificate certificate_make(const char *names)
{
	const char *folder = test_folder();
	const struct certificate paths = { test_text("%s/certificate.pem", folder),
					   test_text("%s/key.pem", folder) };
	EVP_PKEY *key = must(EVP_EC_gen("P-256"));
	X509 *made = sign(key, names);
	FILE *file = must(fopen(paths.file, "we")), *key_file = must(fopen(paths.key_file, "we"));

	ck_assert(PEM_write_X509(file, made));
	ck_assert(PEM_write_PrivateKey(key_file, key, NULL, NULL, 0, NULL, NULL));
	fclose(file);
	fclose(key_file);
	X509_free(made);
	EVP_PKEY_free(key);
	return paths;
}
