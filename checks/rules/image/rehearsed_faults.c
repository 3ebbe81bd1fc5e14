#include "rules/image/rehearsed_faults.h"

#include "base/path.h"
#include "rules/image/import_failures.h"

static bool is_mapped(const struct rehearsal *rehearsal, const struct binary *binary)
{
    vec_each (mapped, &rehearsal->mapped)
        if (*mapped == binary)
            return true;
    return false;
}

static bool has_really_loaded(const struct rehearsal *rehearsal, const struct problem *problem)
{
    if (problem->kind == PROBLEM_VERSION || problem->kind == PROBLEM_SYMBOL) {
        bool shows_later = problem->at_first_call || problem->survives_import;
        return !shows_later && is_mapped(rehearsal, problem->requester->file.binary);
    }

    vec_each (mapped, &rehearsal->mapped)
        if (*mapped == problem->file.binary || text_equal((*mapped)->elf->soname, problem->name))
            return true;

    bool is_linked = problem->requester && strings_contain(&problem->requester->elf->needed, problem->name);
    return is_linked && is_mapped(rehearsal, problem->requester->file.binary);
}

bool fault_is_disproved(const struct rehearsal *rehearsal, const struct load_fault *fault)
{
    vec_each (problem, &fault->problems)
        if (!has_really_loaded(rehearsal, *problem))
            return false;
    return true;
}

bool failure_names_fault(const struct rehearsed_step *step, const struct load_fault *fault)
{
    vec_each (each, &fault->problems) {
        const struct problem *problem = *each;
        if (failure_mentions(step, path_name(problem->name)) && failure_involves(step, fault->workload->name))
            return true;

        vec_each (line, &step->message) {
            if (strstr(*line, path_name(problem->name)))
                return true;
            vec_each (symbol, &problem->symbols)
                if (strstr(*line, *symbol))
                    return true;
        }
    }
    return false;
}

/* An extension may swallow the loader's message, and fail later for want of its operators. */
bool fault_is_likely_cause(const struct rehearsal *rehearsal, const struct rehearsed_step *step,
                           const struct load_fault *fault)
{
    bool is_well_known = fault->workload->loaded_after || fault->weight == FAULT_PROVEN;

    return is_well_known && fault_fails_import(fault) && failure_involves(step, fault->workload->name) &&
           !text_equal(step->exception, "ModuleNotFoundError") && !fault_is_disproved(rehearsal, fault);
}

load_fault_vec load_faults_of_stack(const struct stack *stack)
{
    load_fault_vec all = {0};

    vec_each (workload, &stack->workloads) {
        load_fault_vec faults = load_faults_of(*workload);
        vec_each (fault, &faults)
            vec_push(&all, *fault);
    }
    return all;
}

const struct load_fault *find_named_fault(const load_fault_vec *faults, const struct rehearsed_step *step)
{
    vec_each (fault, faults)
        if (failure_names_fault(step, fault))
            return fault;
    return NULL;
}
