#include "tss/crypto.hpp"

#include <endian.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <algorithm>
#include <stdexcept>

namespace uet::tss {
namespace {

[[noreturn]] void throw_openssl_error() {
  std::array<char, 256> text{};
  ERR_error_string_n(ERR_get_error(), text.data(), text.size());
  throw std::runtime_error{std::string{"OpenSSL: "} + text.data()};
}

/// OpenSSL's calls give a positive number or an object when they succeed.
template <class Result>
Result checked(Result result) {
  if constexpr (std::is_pointer_v<Result>) {
    if (result == nullptr) throw_openssl_error();
  } else if (result <= 0) {
    throw_openssl_error();
  }
  return result;
}

const unsigned char* octets(const std::byte* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }
unsigned char* octets(std::byte* bytes) { return reinterpret_cast<unsigned char*>(bytes); }

/// OpenSSL has one type of parameter for reading and writing, and only reads these.
OSSL_PARAM input_parameter(const char* name, byte_view bytes) {
  static std::byte nothing{};
  return OSSL_PARAM_construct_octet_string(name, bytes.empty() ? &nothing : const_cast<std::byte*>(bytes.data()),
                                           bytes.size());
}

/// Looking an algorithm up costs more than using it, so it is done once for the process.
struct algorithms {
  static const algorithms& get() {
    static const algorithms fetched;
    return fetched;
  }

  EVP_CIPHER* aes_gcm = checked(EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr));
  EVP_MD* sha256 = checked(EVP_MD_fetch(nullptr, "SHA256", nullptr));
  EVP_KDF* hkdf = checked(EVP_KDF_fetch(nullptr, "HKDF", nullptr));
};

}  // namespace

void openssl_deleter::operator()(EVP_CIPHER_CTX* context) const { EVP_CIPHER_CTX_free(context); }
void openssl_deleter::operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
void openssl_deleter::operator()(EVP_PKEY_CTX* context) const { EVP_PKEY_CTX_free(context); }
void openssl_deleter::operator()(EVP_MD_CTX* context) const { EVP_MD_CTX_free(context); }
void openssl_deleter::operator()(EVP_KDF_CTX* context) const { EVP_KDF_CTX_free(context); }

digest sha256(byte_view first, byte_view second) {
  const owned<EVP_MD_CTX> context{checked(EVP_MD_CTX_new())};
  checked(EVP_DigestInit_ex2(context.get(), algorithms::get().sha256, nullptr));
  for (const byte_view part : {first, second}) checked(EVP_DigestUpdate(context.get(), part.data(), part.size()));
  digest result{};
  checked(EVP_DigestFinal_ex(context.get(), octets(result.data()), nullptr));
  return result;
}

void hkdf(const secret& salt, byte_view input, std::initializer_list<secret*> outputs) {
  std::array hash_name = std::to_array("SHA256");
  const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, hash_name.data(), 0),
                              input_parameter(OSSL_KDF_PARAM_SALT, salt.bytes),
                              input_parameter(OSSL_KDF_PARAM_KEY, input), OSSL_PARAM_construct_end()};
  const owned<EVP_KDF_CTX> context{checked(EVP_KDF_CTX_new(algorithms::get().hkdf))};
  std::array<secret, 3> derived;
  static_assert(sizeof derived == 3 * sizeof salt.bytes);
  checked(EVP_KDF_derive(context.get(), reinterpret_cast<unsigned char*>(derived.data()),
                         outputs.size() * sizeof(secret), parameters.data()));
  for (const secret* next = derived.data(); secret* const output : outputs) *output = *next++;
}

key_pair::key_pair(const secret& private_key)
    : key_(checked(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, octets(private_key.bytes.data()),
                                                private_key.bytes.size()))) {
  std::size_t size = public_.size();
  checked(EVP_PKEY_get_raw_public_key(key_.get(), octets(public_.data()), &size));
}

std::optional<secret> key_pair::agree(const public_key& theirs) const {
  const owned<EVP_PKEY> peer{
      checked(EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, octets(theirs.data()), theirs.size()))};
  const owned<EVP_PKEY_CTX> context{checked(EVP_PKEY_CTX_new(key_.get(), nullptr))};
  checked(EVP_PKEY_derive_init(context.get()));
  checked(EVP_PKEY_derive_set_peer(context.get(), peer.get()));
  secret shared;
  std::size_t size = shared.bytes.size();
  ERR_set_mark();  // The thread's queue of errors is the application's too.
  const bool agreed = EVP_PKEY_derive(context.get(), octets(shared.bytes.data()), &size) > 0;
  ERR_pop_to_mark();
  return agreed ? std::optional{shared} : std::nullopt;
}

cipher::cipher(const secret& key) : context_(checked(EVP_CIPHER_CTX_new())) {
  checked(EVP_CipherInit_ex2(context_.get(), algorithms::get().aes_gcm, octets(key.bytes.data()), nullptr, 1, nullptr));
}

void cipher::start(std::uint64_t counter, byte_view associated, bool encrypting) {
  std::array<unsigned char, 12> nonce{};
  counter = htobe64(counter);
  std::memcpy(&nonce[4], &counter, sizeof counter);
  checked(EVP_CipherInit_ex2(context_.get(), nullptr, nullptr, nonce.data(), encrypting ? 1 : 0, nullptr));
  update(associated, nullptr);
}

void cipher::update(byte_view in, std::byte* out) {
  int written = 0;
  if (in.empty()) return;
  checked(EVP_CipherUpdate(context_.get(), octets(out), &written, octets(in.data()), static_cast<int>(in.size())));
}

void cipher::begin(std::uint64_t counter, byte_view associated) { start(counter, associated, true); }

std::byte* cipher::encrypt(byte_view plain, std::byte* out) {
  update(plain, out);
  return out + plain.size();
}

void cipher::finish(std::byte* tag) {
  int written = 0;
  checked(EVP_EncryptFinal_ex(context_.get(), octets(tag), &written));
  std::array parameters{OSSL_PARAM_construct_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, tag, tag_size),
                        OSSL_PARAM_construct_end()};
  checked(EVP_CIPHER_CTX_get_params(context_.get(), parameters.data()));
}

bool cipher::decrypt(std::uint64_t counter, byte_view associated, byte_view sealed, std::byte* out) {
  if (sealed.size() < tag_size) return false;
  start(counter, associated, false);
  update(sealed.first(sealed.size() - tag_size), out);
  const std::array parameters{input_parameter(OSSL_CIPHER_PARAM_AEAD_TAG, sealed.last(tag_size)),
                              OSSL_PARAM_construct_end()};
  checked(EVP_CIPHER_CTX_set_params(context_.get(), parameters.data()));
  int written = 0;
  return EVP_DecryptFinal_ex(context_.get(), octets(out), &written) > 0;
}

}  // namespace uet::tss
