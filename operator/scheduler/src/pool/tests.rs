use super::requirements::UNUSED_ENTRY_LIMIT;
use super::*;
use crate::capacity::NodeCapacity;
use crate::constraints::{Constraints, Taint, Toleration};
use crate::ids::JobId;

fn generate_size(random: &mut fastrand::Rng, core_limit: i64) -> Resources {
    Resources { cores: random.i64(1..core_limit), memory_mb: random.i64(1..core_limit * 9), ..Resources::default() }
}

#[test]
fn unused_requirements_are_evicted_when_the_queue_drains() {
    let mut pool = Pool::new(Policy::CoresFreeDesc);
    let constraints = &Constraints::default();
    let sizes = (0..1_000).map(|cores| Resources { cores, ..Resources::default() });
    let ids: Vec<_> = sizes.map(|size| pool.index_requirements(PodRequest { size: &size, constraints })).collect();
    for in_use_count in [1_000, 3] {
        pool.evict_requirements(ids[..in_use_count].iter().copied(), in_use_count);
        assert_eq!(pool.requirements.len(), in_use_count);
    }
}

#[test]
fn indexed_feasible_nodes_equal_a_full_scan() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut pool = Pool::new(Policy::CoresFreeDesc);
    let (mut allocations, mut indexed) = (Vec::new(), Vec::<(RequirementsId, Resources, Constraints)>::new());
    for _ in 0..3_000 {
        let node: NodeName = random.u8(..150).to_string().into();
        match random.u8(..7) {
            0 => pool.set_node(&node, NodeView { health: Health::Deleted, capacity: None }, 0),
            1 => {
                let taint = Taint { key: "a".into(), value: "b".into(), effect: "NoSchedule".into() };
                let attributes = NodeAttributes { taints: vec![taint; random.usize(..2)], ..NodeAttributes::default() };
                let (available, allocatable) = (generate_size(&mut random, 9), generate_size(&mut random, 9));
                let capacity = Some(NodeCapacity { available, allocatable, attributes, ..NodeCapacity::default() });
                pool.set_node(&node, NodeView { health: Health::Reachable, capacity }, 0);
            }
            2 => allocations.push(pool.allocate(PodAllocation {
                owner: JobId(0),
                role: AllocationRole::Executor,
                namespace: "jobs".into(),
                node,
                size: generate_size(&mut random, 4),
                topology: Arc::default(),
            })),
            3 if !allocations.is_empty() => pool.release(allocations.swap_remove(random.usize(..allocations.len()))),
            4 => {
                let scope = indexed.iter().map(|(id, ..)| *id).filter(|_| random.bool()).collect();
                pool.dry_run(allocations.iter().map(Allocation::info), scope, |_| {});
            }
            _ => {
                let tolerations = vec![Toleration::default(); random.usize(..2)];
                let constraints = Constraints { tolerations, ..Constraints::default() };
                let size = generate_size(&mut random, 11);
                let id = pool.index_requirements(PodRequest { size: &size, constraints: &constraints });
                indexed.insert(0, (id, size, constraints));
                indexed.truncate(4);
                pool.evict_requirements(indexed.iter().map(|(id, ..)| *id), indexed.len());
            }
        }
        assert!(pool.requirements.len() <= 8 + UNUSED_ENTRY_LIMIT);
        for (id, size, constraints) in &indexed {
            for kind in [CapacityKind::Free, CapacityKind::Available, CapacityKind::Allocatable] {
                let matching = pool.nodes.iter().filter_map(|(index, node)| {
                    constraints.accepts_node("", node.attributes()?).then_some((index, node.get_resources(kind)?))
                });
                let matching: Vec<_> = matching.collect();
                let pod = pool.get_requirements(*id).unwrap();
                let feasible = matching.iter().filter(|(_, resources)| size.fits_in(resources));
                assert!(pod.feasible_nodes(kind).iter().eq(feasible.map(|(index, _)| *index)));
                let closest =
                    matching.iter().map(|(_, it)| *it).min_by_key(|it| (size.compute_shortfall(it), -it.cores));
                assert_eq!(pool.find_closest_resources(pod, kind), closest);
            }
        }
    }
}
