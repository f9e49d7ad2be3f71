#include "server/api/browser.hpp"

#include "schema/error.hpp"

// From server/web/archive.S.in.
extern "C" const char gpurun_dashboard_start[];
extern "C" const char gpurun_dashboard_end[];

namespace gpurun {
namespace {

/// Nothing inline, nothing from elsewhere, and no way for a string to become markup.
constexpr std::string_view k_page_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view without_port(std::string_view host) {
  const size_t colon = host.rfind(':');
  return host.ends_with(']') ? host : host.substr(0, colon);
}

/// server/web/build.js writes each file as a line "PATH TYPE SIZE", and then its bytes.
std::map<std::string, Page> unpack_pages(std::string_view archive) {
  std::map<std::string, Page> pages;
  while (!archive.empty()) {
    const size_t start = archive.find('\n') + 1;
    const Strings fields = words(archive.substr(0, start));
    const size_t size = parse_integer(fields.at(2)).value();
    const bool is_named_by_content = fields[0].starts_with("/assets/");
    pages[fields[0]] = {
        {{"Content-Type", fields[1]},
         {"Cache-Control", is_named_by_content ? "max-age=31536000, immutable" : "no-store"},
         {"Content-Security-Policy", std::string(k_page_policy)},
         {"Cross-Origin-Opener-Policy", "same-origin"},
         {"Cross-Origin-Resource-Policy", "same-origin"},
         {"Referrer-Policy", "same-origin"},
         {"X-Content-Type-Options", "nosniff"}},
        archive.substr(start, size)};
    archive.remove_prefix(start + size);
  }
  return pages;
}

}  // namespace

std::optional<std::string> foreign_request(const HttpHead& request, const Strings& host_names) {
  const std::string host = lowercase(request.header("Host"));
  if (!host_names.empty() && std::ranges::count(host_names, without_port(host)) == 0) {
    return formatted("this gateway is not '{}'; call it {}", host, join(host_names, " or "));
  }
  const std::string origin = lowercase(request.header("Origin"));
  if (request.headers.contains("origin") && origin != "http://" + host &&
      origin != "https://" + host) {
    return formatted("a page from '{}' may not use this gateway; run 'gpurun dashboard'", origin);
  }
  return std::nullopt;
}

std::optional<Page> dashboard_page(const HttpHead& request) {
  static const auto pages = unpack_pages({gpurun_dashboard_start, gpurun_dashboard_end});
  const auto page = pages.find(request.target.substr(0, request.target.find('?')));
  if (request.method != "GET" || page == pages.end()) {
    return std::nullopt;
  }
  return page->second;
}

}  // namespace gpurun
