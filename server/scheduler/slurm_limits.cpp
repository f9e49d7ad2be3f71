#include "server/scheduler/slurm_limits.hpp"

#include <algorithm>

#include "schema/error.hpp"
#include "schema/units.hpp"

namespace gpurun {
namespace {

using Rows = std::vector<Strings>;

// The columns that sacctmgr is asked for.
enum QosColumn : uint8_t {
  k_qos_name,
  k_qos_in_all,
  k_qos_per_user,
  k_qos_per_account,
  k_qos_factor,
  k_qos_columns
};
enum AccountColumn : uint8_t { k_account_name, k_account_in_all, k_account_columns };

/// From a list of NAME=VALUE; empty if it is not there.
std::string value_in(std::string_view list, std::string_view separators, const std::string& name) {
  for (const auto& pair : words(list, separators)) {
    if (pair.starts_with(name + "=")) {
      return pair.substr(name.size() + 1);
    }
  }
  return {};
}

/// "2" or "4G".
std::optional<uint64_t> amount_in(const std::string& text) {
  try {
    const auto count = parse_integer(text);
    return count ? static_cast<uint64_t>(*count) : parse_size(text).bytes;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// sacctmgr has names in lower case, and scontrol as they were typed.
Rows rows_named(const std::string& table, size_t columns, const std::string& name) {
  Rows rows;
  for (const auto& line : words(table, "\n")) {
    if (Strings row = split(line, '|');
        row.size() == columns && lowercase(row[0]) == lowercase(name)) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

/// One for each row; empty where it sets none.
Strings limits_on(const std::string& resource, const Rows& rows, size_t column) {
  Strings limits;
  for (const Strings& row : rows) {
    limits.push_back(value_in(row[column], ",", resource));
  }
  return limits;
}

/// Slurm applies one of them, so only all together are proof.
bool exceeds_all(const std::string& asked, const Strings& limits) {
  return !limits.empty() && std::ranges::all_of(limits, [&](const std::string& limit) {
    return amount_in(limit) && amount_in(limit) < amount_in(asked);
  });
}

std::string quality_of_partition(const std::string& partitions, const std::string& name) {
  for (const auto& line : words(partitions, "\n")) {
    if (value_in(line, " ", "PartitionName") == name) {
      return value_in(line, " ", "QoS");
    }
  }
  return {};
}

struct SharedLimit {
  std::string_view whose;
  Strings amounts;
};

/// `accounts` are the user's share of the job's account, and the account itself.
std::vector<SharedLimit> limits_in_force(const std::string& resource, const Rows& qualities,
                                         const std::array<Rows, 2>& accounts) {
  const auto of_qualities = [&](size_t column) {
    Strings limits = limits_on(resource, qualities, column);
    std::erase(limits, "");
    return limits;
  };
  std::vector<SharedLimit> limits = {{"each user", of_qualities(k_qos_per_user)},
                                     {"each account", of_qualities(k_qos_per_account)},
                                     {"all users together", of_qualities(k_qos_in_all)}};
  // A quality of service may replace an account's limit, or multiply it.
  const auto has_factor = [](const Strings& row) { return !row[k_qos_factor].empty(); };
  if (limits.back().amounts.empty() && std::ranges::none_of(qualities, has_factor)) {
    limits.push_back({"you", limits_on(resource, accounts[0], k_account_in_all)});
    limits.push_back({"your account", limits_on(resource, accounts[1], k_account_in_all)});
  }
  return limits;
}

}  // namespace

std::vector<Strings> slurm_limit_commands(const std::string& id, const std::string& user,
                                          const Strings& query_args) {
  const auto show = [&](const Strings& what) {
    Strings command = {"scontrol", "--oneliner", "--all"};
    append(command, query_args);
    append(command, what);
    return command;
  };
  const auto list = [](const Strings& what) {
    Strings command = {"sacctmgr", "--noheader", "--parsable2", "list"};
    append(command, what);
    return command;
  };
  return {show({"show", "job", id}), show({"show", "partition"}),
          list({"qos", "format=Name,GrpTRES,MaxTRESPU,MaxTRESPA,LimitFactor"}),
          list({"association", "user=" + user, "format=Account,GrpTRES"}),
          list({"association", "user=", "format=Account,GrpTRES"})};
}

std::optional<std::string> limit_exceeded_alone(const Strings& outputs) {
  const auto of_job = [&](const std::string& name) { return value_in(outputs.at(0), " \n", name); };
  Rows qualities;
  for (const auto& name :
       {of_job("QOS"), quality_of_partition(outputs.at(1), of_job("Partition"))}) {
    const Rows rows = rows_named(outputs.at(2), k_qos_columns, name);
    if (rows.empty() && name != "N/A") {
      return std::nullopt;
    }
    qualities.insert(qualities.end(), rows.begin(), rows.end());
  }
  const std::array accounts = {rows_named(outputs.at(3), k_account_columns, of_job("Account")),
                               rows_named(outputs.at(4), k_account_columns, of_job("Account"))};
  // Newer releases call it ReqTRES.
  const std::string request = of_job("ReqTRES").empty() ? of_job("TRES") : of_job("ReqTRES");
  for (const auto& pair : words(request, ",")) {
    const std::string resource = split(pair, '=').front();
    const std::string asked = value_in(pair, ",", resource);
    for (const auto& [whose, amounts] : limits_in_force(resource, qualities, accounts)) {
      if (exceeds_all(asked, amounts)) {
        return formatted("it asks for {}, and the limit for {} is {}", pair, whose,
                         amounts.front());
      }
    }
  }
  return std::nullopt;
}

}  // namespace gpurun
